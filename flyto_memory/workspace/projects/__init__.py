"""All of a person's projects: the list of them, the one repository that holds them, and turning one off."""
