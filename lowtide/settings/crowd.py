"""How installs of the extension may join and report."""

from lowtide.settings.section import Count, Section


class Crowd(Section, frozen=True):
    open_enrolment: bool = False  # anyone may have an install, with no key
    enrolments_per_hour: Count = 20  # for one user, or for one network of people with no key
    installs_per_user: Count = 20
    reports_per_minute: Count = 60  # for one install
    pages_per_minute: Count = 12  # whole pages that one user may send in
