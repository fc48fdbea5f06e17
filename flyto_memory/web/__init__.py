"""The local page of `flyto-memory ui`: screens rendered on the server over the functions of `workspace`."""
