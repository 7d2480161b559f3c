"""A connector with one tool of every sort, for the tests of the commands that use tools."""

TOKEN = "tok-5f1e22"

MANIFEST = """
id: lab
settings:
  base_url: {type: string, required: true}
  token: {type: secret}
tools:
  status:
    description: How a device is doing.
    protocol: http
    parameters:
      host: {type: string, required: true, description: The device's name}
      depth: {type: number, default: 2}
      verbose: {type: boolean}
      password: {type: string, default: factory-set}
    request:
      method: GET
      url: "{settings.base_url}/devices/{args.host}"
      query: {depth: "{args.depth}", verbose: "{args.verbose}"}
      headers: {X-Token: "{settings.token}"}
    watch: {until: healthy}
  upgrade:
    protocol: http
    destructive: true
    parameters: {host: {type: string, required: true}, password: {type: secret}}
    request: {method: POST, url: "{settings.base_url}/upgrade"}
    async:
      poll: status
      poll_args: {host: "{args.host}"}
      done_match: {path: build, equals: "{result.target}"}
  search:
    protocol: http
    request: {method: POST, url: "{settings.base_url}/search"}
  direct:
    protocol: http
    parameters: {port: {type: number, required: true}}
    request: {method: GET, url: "http://127.0.0.1:{args.port}/direct", headers: {X-Token: "{settings.token}"}}
  greet:
    protocol: shell
    parameters: {name: {type: string}}
    command: [echo, "hello {args.name}"]
  click:
    protocol: browser
"""


def install(program, web, **config):
    program.connector("lab", MANIFEST)
    program.config(connectors={"lab": {"base_url": web.base, "token": TOKEN}}, **config)
