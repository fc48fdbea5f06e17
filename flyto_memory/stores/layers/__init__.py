"""`LayeredStore`: the project's, user's, team's and organisation's memories as one store."""
