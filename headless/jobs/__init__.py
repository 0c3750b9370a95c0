"""A module a job, named for its command. Its helpers begin with the same name."""
