"""From a run folder's facts to a learner, and from the learner to actors."""
