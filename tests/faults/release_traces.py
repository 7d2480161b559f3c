"""Judging a release by its trace: what its jobs and its operator wrote down, in the order in which they did it."""

from collections import Counter

HOSTS = ("web1", "web2", "web3", "web4")
PARALLEL = 2
BREACHES = (
    *("steps run twice", "steps out of order", "hosts beyond parallel", "hosts past an open question"),
    *("undos of a step that is not done", "undos out of order", "undos without the banner", "wrong values"),
    *("cleanups left out", "releases done on undone work", "rollbacks done with work left", "releases stranded"),
)
_UNDONE_LATER = ("migrate", *HOSTS)
_NEEDS = {"backup": ["banner"], "migrate": ["banner", "backup"], "smoke": ["banner", *_UNDONE_LATER]}
_NEEDS |= {host: ["banner", "migrate", *HOSTS[:1] * (host != HOSTS[0])] for host in HOSTS}


class Trace:
    """The world as the lines so far have left it. Each method takes one kind of line."""

    def __init__(self):
        self.counts = Counter()
        # The steps that have held and whose undo has not begun, and those that began and whose undo has not held.
        self._in_force, self._to_undo = set(), set()
        self._running, self._begun_in_run = set(), Counter()
        self._banner_is_up = self._is_approved = False
        self._verb = self._snapshot = None

    def run(self, verb):
        self._verb, self._begun_in_run = verb, Counter()
        self.counts[{"add": "releases", "retry": "retries", "rollback": "rollbacks"}[verb]] += 1

    def approve(self):
        self._is_approved = True
        self.counts["answers"] += 1

    def reject(self):
        self.counts["answers"] += 1

    def begin(self, job, value):
        self._begun_in_run[job] += 1
        self.counts["jobs of releases"] += 1
        self.counts["steps run twice"] += self._begun_in_run[job] > 1
        # A host that has failed undoes itself while those that had begun go on.
        beside = {each for each in self._running if not (job[-4:] in HOSTS and each[-4:] in {*HOSTS} - {job[-4:]})}
        self.counts["steps out of order"] += bool(beside)
        self._running.add(job)
        self.counts["hosts beyond parallel"] += len(self._running) > PARALLEL
        if job.startswith("undo-"):
            self._begin_undo(job.removeprefix("undo-"), value)
        elif job == "banner-off":
            self._banner_is_up = False
            self._in_force.discard("banner")
        else:
            self._begin_step(job, value)

    def _begin_step(self, step, value):
        self.counts["steps out of order"] += not self._in_force.issuperset(_NEEDS.get(step, ()))
        self.counts["hosts past an open question"] += step in HOSTS[1:] and not self._is_approved
        self._banner_is_up |= step == "banner"
        self._snapshot = value if step == "backup" else self._snapshot
        self._to_undo |= {step}.intersection(_UNDONE_LATER)

    def _begin_undo(self, step, value):
        self.counts["undos"] += 1
        self.counts["undos of a step that is not done"] += step not in self._to_undo
        self.counts["undos without the banner"] += not self._banner_is_up
        self._in_force -= {step, "smoke"}
        self._is_approved &= step in HOSTS[1:]
        if step == "migrate":
            self.counts["undos out of order"] += bool(self._to_undo & {*HOSTS})
            self.counts["wrong values"] += value != self._snapshot

    def held(self, job):
        self._running.discard(job)
        if job.startswith("undo-"):
            self._to_undo.discard(job.removeprefix("undo-"))
        elif job != "banner-off":
            self._in_force.add(job)

    def failed(self, job):
        self._running.discard(job)

    def ended(self, state, rollback):
        self.counts["cleanups left out"] += self._banner_is_up
        if state == "done" and self._verb != "rollback":
            self.counts["releases done on undone work"] += not self._in_force.issuperset({*_UNDONE_LATER, "smoke"})
        self.counts["rollbacks done with work left"] += rollback == "done" and bool(self._to_undo)
        self._verb = None

    def close(self):
        self.counts["releases stranded"] += self._verb is not None
        return self.counts


def judge(lines):
    trace = Trace()
    for kind, *words in map(str.split, lines):
        getattr(trace, kind)(*words)
    return trace.close()


def count_releases(folder):
    counts = Counter(dict.fromkeys(BREACHES, 0))
    for path in folder.glob("*.trace"):
        counts.update(found := judge(lines := path.read_text().splitlines()))
        if breaches := [name for name in BREACHES if found[name]]:
            print(f"{', '.join(breaches)} in {path.name}:", *lines, sep="\n  ")
    return counts
