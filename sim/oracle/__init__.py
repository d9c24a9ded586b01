"""Which notifications are due: the alert rules stated a second time, with no code of Lowtide's.

`rules` says what each kind of rule means, and `alert_path` what a change does to an alert. Fault
runs ask `possible_paths` for every path that commands and races allow. Load tests and quote runs
edit no alert, and follow each with a `Follower`.
"""
