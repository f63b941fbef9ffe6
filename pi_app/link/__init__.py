"""The ZeroMQ client, the journal and the stored actors."""
