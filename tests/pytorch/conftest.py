# The suites there run only on the ranks of a job, which name them.
collect_ignore = ["ranks"]
