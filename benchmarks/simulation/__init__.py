"""The parts of sync_simulation.py. They use only public names and commands, so that they run on any release."""
