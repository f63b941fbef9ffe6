"""The simulated room, chair, camera, Arduino and operator."""
