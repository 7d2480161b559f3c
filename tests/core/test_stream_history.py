import pytest

from watchtui._core.kinds.stream_history import history_in

WITH_HISTORY = [
    "tail -f app.log",
    "/usr/bin/tail -qF a.log b.log",
    "tail --follow=name --retry app.log",
    "cd /var/log && tail -F app.log | grep -n ready",
    "head -n 5 x; tail -f app.log",
    "echo begin\ntail -f app.log",
    "LC_ALL=C sudo -u web stdbuf -oL tail -f app.log",
    "sudo -n journalctl -fu app",
    "journalctl -f -unginx",
    "ssh -n web1 'sudo journalctl --follow -u app'",
    "ssh web1 tail -f app.log",
    """ssh web1 "sh -c 'tail -f app.log'" """,
    "docker logs -tf web",
    "docker container logs --follow web 2>&1",
    "docker compose -f prod.yml logs -f web",
    "docker-compose logs -f",
    "docker exec web tail -f /app.log",
    "podman compose logs -f",
    "podman logs -nf web",
    "kubectl logs -f -n shop deploy/web",
    "kubectl -n shop logs web --follow=true",
    "kubectl exec web -- tail -f /app.log",
    "oc logs -f dc/web",
    "k3s kubectl logs -f web",
    "stern web",
    "dmesg -w",
    ("tail", "-f", "app.log"),
    ("sh", "-c", "tail -f app.log"),
]
WITHOUT = [
    "tail -n0 -F app.log",
    "tail -Fn 0 app.log",
    "tail -0f app.log",
    "tail -100f app.log",
    "tail -n +1 -f app.log",
    "tail -f --lines=0 app.log",
    "tail -c0 -f app.log",
    "./progress | tail -1",
    "echo tail -f app.log",
    "journalctl -n0 -fu app",
    "journalctl -f --since now",
    "journalctl -fS -1m",
    "journalctl -ufail2ban",
    "docker logs -f --tail 0 web",
    "docker logs -fn0 web",
    "docker compose -f prod.yml up",
    "docker compose -f prod.yml logs web",
    "docker exec web tail -n0 -f logs",
    "kubectl logs -f --since=1s web",
    "kubectl logs --follow=false web",
    "kubectl get pods -w -f pod.yaml",
    "ssh -f web1 'tail -n0 -f app.log'",
    "dmesg -W",
    "./watch # don't stop",
]


@pytest.mark.parametrize("run", WITH_HISTORY, ids=str)
def test_a_follower_that_does_not_limit_its_history_is_found(run):
    assert history_in(run)


@pytest.mark.parametrize("run", WITHOUT)
def test_any_other_command_is_left_alone(run):
    assert history_in(run) is None


def test_the_remedy_is_that_of_the_program():
    assert history_in("sudo kubectl logs -f web") == ("kubectl logs", "--tail=0")
