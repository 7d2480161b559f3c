"""The shell scripts that the demo runs as jobs. They only print."""

from pathlib import Path

MIGRATE, BACKUP = "migrate.sh", "backup.sh"

# A job outlives whoever started it, so these end by themselves once the demo's folder has been swept up.
_PAUSE = 'pause() { for _ in 1 2 3 4; do [ -e "$0" ] || exit 1; sleep 0.5; done; }'

_SCRIPTS = {
    MIGRATE: """
echo "11 migrations to apply"
number=41
for table in customers addresses products prices stock baskets coupons invoices payments refunds orders; do
    echo "applying 00${number}_$table"
    number=$((number + 1))
    pause
done
echo "the schema is at 0051"
""",
    BACKUP: """
echo "snapshot taken"
percent=0
while [ "$percent" -lt 100 ]; do
    pause
    percent=$((percent + 2))
    echo "copied $percent% ($((percent * 4)) of 400 GB)"
done
echo "checksums verified"
""",
}


def write_scripts(folder: str) -> None:
    for name, script in _SCRIPTS.items():
        Path(folder, name).write_text(_PAUSE + script, encoding="utf-8")
