"""Watched files as people and Windows save them, through the real command."""

import unicodedata

JOB = '{\n  "state": "terminé",\n  "count": 1200\n}\n'
LOG = "starting\nterminé in 12 s\n"


def forms(text):
    windows = text.replace("\n", "\r\n")
    return [
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
        ("\ufeff" + windows).encode("utf-16-be"),
        ("\n" + text.replace("\n", " \t\n") + "\n").encode(),
        unicodedata.normalize("NFD", text).encode(),
        *(text.replace("1200", count).encode() for count in ("1200.0", "1.2E3", '"1200"', '" +1200 "')),
    ]


def test_a_job_and_a_log_give_the_same_verdict_however_they_were_saved(program):
    watches = []
    for number, (job, log) in enumerate(zip(forms(JOB), forms(LOG), strict=True)):
        (program.folder / f"{number}.json").write_bytes(job)
        (program.folder / f"{number}.log").write_bytes(log)
        watches.append({"file": f"{number}.json", "until": 'state == "terminé" and count == 1200', "max_polls": 1})
        watches.append({"log": f"{number}.log", "until": '"terminé" in text', "max_polls": 1})
    records = program.records("wait", "-f", program.definition(watches))
    assert {each["name"]: each["state"] for each in records} == {
        each.get("file") or each["log"]: "done" for each in watches
    }
