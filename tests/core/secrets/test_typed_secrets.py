"""What counts as a secret in an environment, a command, a URL or a body, and what doesn't."""

import json
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.definitions.variables import is_secret
from watchtui._core.kinds import describe, read_target
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.text.secret_names import secret_variables


@pytest.mark.parametrize(
    "variable",
    [
        *(f"{name}=k7" for name in ("TOKEN", "API_TOKEN", "CLIENT_SECRET", "PGPASSWORD", "PASS", "DB_PASS", "SSHPASS")),
        *(f"{name}=k7" for name in ("MYSQL_PWD", "STRIPE_KEY", "npm_config__authToken", "TF_VAR_db_password")),
        "AWS_SECRET_ACCESS_KEY=/K7MDENG/bPxRfiCYwJalrXUtnFEMIEXAMPLEKEY",
        "DB_PASSWORD=/hunter2",
        "COSMOS_PRIMARY_KEY=" + "C2y6yDjf5" * 8,
    ],
)
def test_a_variable_whose_name_says_so_is_a_secret(variable):
    name, _, value = variable.partition("=")
    assert secret_variables({name: value}) == [value]


@pytest.mark.parametrize(
    "variable",
    [
        *("MAX_TOKENS=4096", "BYPASS_CACHE=all", "BYPASS=all", "COMPASS=north", "MONKEY=see", "TOKEN_URL=https://a"),
        *("PWD=/app", "OLDPWD=/app", "SORT_KEY=name", "PARTITION_KEY=created_at", "CACHE_KEY=linux-v2"),
        *("TLS_KEY=/etc/ssl/private/app", "SSH_KEY=~/.ssh/id_rsa", "SIGNING_KEY=./key", "TLS_KEY=certs/server.pem"),
        *("USE_TOKEN=True", "SKIP_PASS=1", "API_KEY=", "SHOW_PASSWORD=off"),
    ],
)
def test_other_variables_are_not(variable):
    assert secret_variables(dict([variable.split("=")])) == []


def test_a_definitions_variable_is_a_secret_by_the_same_names():
    assert [is_secret(name) for name in ("db_pass", "key", "sort_key", "max_tokens")] == [True, True, False, False]


def marked(text):
    """The text without its «marks», and as it is to be stored."""
    return re.sub("[«»]", "", text), re.sub("«.*?»", "{hidden}", text)


def stored(keys, **env):
    hidden = TypedSecrets(env=env)
    concealed = hidden.conceal(keys)
    assert hidden.reveal(concealed) == keys
    return json.loads(re.sub(r"\{hidden\.[0-9]+\}", "{hidden}", json.dumps(concealed)))


@pytest.mark.parametrize(
    "script",
    [
        "backup --password=«k7» --token «k8» --api-key '«a b»' -password «k9» --to x",
        'backup "--db-password=«k\\"7»" --client-secret=«a\\ b» --token=«a\'b c\'»',
        "PGPASSWORD=«k7» psql; export API_TOKEN='«$2b$10»'; env DB_PASS=«a,b=c» run",
        "docker run -e 'MYSQL_PWD=«a b»' --env=API_KEY=«k8» -u 1000:1000 -p 80:80 app",
        "curl -u me:«k7» a; curl -fsSu 'me:«a b»' a; curl --user=me:«k8» a; curl -u «sk_test_0123456789»: a",
        "curl -H 'X-Api-Key: «k7»' -H 'Authorization: Bearer «k8»' -H 'Accept: text/html' -b '«id=k9»' a",
        'curl -d \'user=me&password=«k7»&a=1\' -d \'{"user": "me", "token": "«k8»"}\' a',
        "curl 'https://a/b?sig=«k7»&page=2' https://a/b?access_token=«k8»|jq",
        "mysql -uroot -p«k7» shop <dump; docker exec db /bin/mariadb-dump -p'«a b»' shop",
        "sshpass -p «k7» ssh -p 22 db; redis-cli -p 6379 -a «k8» ping; docker login -u me -p «k9»",
        "ssh db 'PGPASSWORD=«k7» pg_dump shop'; sh -c \"sudo sh -c 'backup --token «k8»'\"",
        "retry 'mysql -p«k7» shop'; x=$(backup --token «k8»)",
        "helm upgrade --set a=b,db.password=«k7»; kubectl create secret generic a --from-literal=token=«k8»",
        "java -Ddb.password=«k7» -jar app.jar; openssl enc -pass pass:«k8»",
        "echo «k7» | docker login --password-stdin registry",
        "psql -c \"ALTER USER me WITH PASSWORD '«k7»'\"",
        "# don't edit\nbackup \\\n  --password \\\n  '«a b»'",
    ],
)
@pytest.mark.parametrize("key", ["exec", "serve", "stream", "command"])
def test_a_secret_in_shell_text_is_not_stored(key, script):
    typed, expected = marked(script)
    assert stored({key: typed}) == {key: expected}


@pytest.mark.parametrize(
    "script",
    [
        "mkdir -p x; ssh -p 22 db; cp -p a b; ssh mongo -p 22; psql -p 5432; mysql -p shop; mysql -P3306",
        "docker run -u 1000:1000 --name mysql -p3306:3306 curl; docker run --name mongo -p 27017:27017 mongo",
        "login --token-file x --password-file=y --max-tokens 100 --sort-key name --key id --ssh-key ~/.ssh/id",
        "cat pw | docker login --password-stdin registry; gh auth login --with-token <file",
        'backup --token "$TOKEN" --password=$(cat pw) --secret "$(pass show a)" --api-key `cat key` --pass ${P}',
        'PGPASSWORD="$PW" psql; curl -u "me:$PW" -H "X-Api-Key: $KEY" "https://a?token=$T" a',
        "backup --token {token} --password={captured.pw} --token --verbose --use-token=true",
        "psql --password shop; pg_dump --no-password shop; ansible-playbook --ask-pass site.yml",
        "docker build --secret id=npm,src=.npmrc .; gcloud secrets versions access latest --secret=db",
        "x264 --pass 2 in; ffmpeg -pass 1; PASS=12 report; SORT_KEY=name PWD=/app BYPASS=all list",
        "echo 'give --token to log in'; git commit -m 'drop --password flag' # the --token is optional",
        "curl 'https://a/kv?key=jobs&code=404' -H 'X-Token-Type: jwt'",
    ],
)
def test_what_only_looks_like_one_is_left(script):
    hidden = TypedSecrets()
    assert (hidden.conceal({"exec": script}), hidden.values) == ({"exec": script}, {})


@pytest.mark.parametrize(
    "keys",
    [
        {"exec": ["backup", "--token", "«a b»", "--password=«$ecret»", "-p", "22"]},
        {"exec": {"run": ["sh", "-c", "PGPASSWORD=«k7» psql shop"], "ssh": "db"}},
        {"steps": [{"undo": {"exec": "a --token «k7»"}, "cleanup": [{"Exec": ["mysql", "-p«k8»"]}]}]},
        {"on_fail": {"run": ["curl", "-u", "me:«k7»", "https://a?token=«k8»"]}},
        {"http": "a:80/b?a=1&X-Amz-Signature=«k7»&key=«AIzaSyA0123456789abcdef»#top", "match": r"\?token=(\w+)"},
        {"http": {"headers": {"X-Api-Key": "«k7»", "X-Id": "k8"}, "body": {"login": {"password": "«a b»"}}}},
        {"http": {"body": "user=me&client_secret=«k7»"}, "ws": "wss://a?token=«k8»"},
        {"postgres": {"query": "SELECT {token}", "parameters": {"token": "«k7»", "id": "7"}}},
        {"exec": "a --token «secret»", "name": "my «secret»", "on_done": {"args": {"a": "{secret.a}"}}},
    ],
)
def test_a_secret_in_any_part_of_a_definition_is_not_stored(keys):
    typed, expected = map(json.loads, marked(json.dumps(keys, ensure_ascii=False)))
    assert stored(typed) == expected


def test_a_secret_that_the_users_shell_has_put_in_is_not_stored():
    keys = {"exec": ["backup", "k7", "k77"]}
    assert stored(keys, API_TOKEN="k7", OTHER="k77") == {"exec": ["backup", "{hidden}", "k77"]}


def test_a_channel_or_a_token_that_is_spelled_like_a_password_goes_on_working():
    keys = {"notify": ["test"], "message": "{poll.test} test", "args": {"method": "test"}}
    assert stored(keys, DB_PASSWORD="test") == {
        **keys,
        "message": "{poll.test} {hidden}",
        "args": {"method": "{hidden}"},
    }


def test_a_variable_in_a_secrets_place_is_masked_whatever_its_name():
    hidden = TypedSecrets(env={"A": "k7", "B": "k8", "C": "k9"})
    hidden.notice({"exec": 'backup --password "$A" $C; curl -u me:${B}'})
    assert hidden.mask().text("k7 k8 k9") == "*** *** k9"


def test_the_token_of_a_lost_secret_never_stands_for_another():
    hidden = TypedSecrets()
    hidden.notice(["http://me:{hidden.1}@a", "http://me:other@b"])
    assert hidden.reveal("{hidden.1}") == "{hidden.1}"


def test_a_printed_command_line_or_environment_is_masked_but_a_usage_text_or_a_link_is_not():
    assert Mask().text("+ PGPASSWORD=k7 backup --password=k8") == "+ PGPASSWORD=*** backup --password=***"
    ordinary = "usage: a --password=PASSWORD --token=<token>; PASS=12 USE_TOKEN=true; open http://a/?token=k7"
    assert Mask().text(ordinary) == ordinary


def test_a_usage_error_quotes_no_secret():
    assert Mask().quoting("extra arguments (http://a?sig=k7 --db-pass=k8)") == (
        "extra arguments (http://a?sig=*** --db-pass=***)"
    )


PLACES = ["a --password={}", "a --token {} b", "PGPASSWORD={} a", "curl -u me:{} a", "mysql -p{}", "sshpass -p {} a"]
QUOTINGS = [
    shlex.quote,
    lambda text: '"' + re.sub(r'[$`"\\]', r"\\\g<0>", text) + '"',
    lambda text: re.sub(r"\W", r"\\\g<0>", text),
]


@given(
    st.text("ab1 '\"\\$`&;|(<#=:,é*", max_size=6).map("Q{}Z".format),
    st.sampled_from(PLACES),
    st.sampled_from(QUOTINGS),
    st.lists(st.sampled_from(QUOTINGS[:2]), max_size=2),
    st.booleans(),
)
def test_however_a_secret_is_quoted_it_is_neither_stored_nor_in_the_name(secret, place, quoting, shells, as_argv):
    run = place.format(quoting(secret))
    for outer in shells:
        run = f"sh -c {outer(run)}"
    if as_argv and not shells:
        run = [word.format(secret) for word in place.split()]
    hidden = TypedSecrets()
    concealed = hidden.conceal({"exec": run})
    assert hidden.reveal(concealed) == {"exec": run}
    shown = hidden.mask().text(f"{describe(read_target('exec', run))} printed {secret}")
    assert not set("QZ") & set(f"{concealed}{shown}")
