"""The shell scripts that the demo runs as jobs. They only print, and leave one mark in the demo's folder."""

from pathlib import Path

MIGRATE, DEPLOY, UNDO, REINDEX, BACKUP = "migrate.sh", "deploy.sh", "undo.sh", "reindex.sh", "backup.sh"

# A job outlives whoever started it, so these end by themselves once the demo's folder has been swept up.
_PAUSE = 'pause() { [ -e "$0" ] || exit 1; sleep "$1"; }'

_SCRIPTS = {
    MIGRATE: """
echo "11 migrations to apply"
number=41
for table in customers addresses products prices stock baskets coupons invoices payments refunds orders; do
    echo "applying 00${number}_$table"
    number=$((number + 1))
    pause 0.4
done
echo "the schema is at 0051"
""",
    # One host fails, but only once, so that a retry holds.
    DEPLOY: """
for what in "fetching shop-4.2.0.tar.gz" "unpacking into /srv/shop/4.2.0" "copying 1,204 assets"; do
    echo "$1: $what"
    pause 0.6
done
if [ "$1" = app3 ] && [ ! -e app3.full ]; then
    : > app3.full
    echo "cp: no space left on /srv"
    exit 7
fi
echo "$1: restarted"
""",
    UNDO: """
echo "putting $1 back"
pause 1
""",
    REINDEX: """
for shard in 1 2 3 4 5 6; do
    echo "indexed shard $shard of 16"
    pause 1
done
echo "shard 7: mapping conflict on field price"
exit 1
""",
    BACKUP: """
echo "snapshot taken"
percent=0
while [ "$percent" -lt 100 ]; do
    pause 2
    percent=$((percent + 2))
    echo "copied $percent% ($((percent * 4)) of 400 GB)"
done
echo "checksums verified"
""",
}


def write_scripts(folder: str) -> None:
    for name, script in _SCRIPTS.items():
        Path(folder, name).write_text(_PAUSE + script, encoding="utf-8")
