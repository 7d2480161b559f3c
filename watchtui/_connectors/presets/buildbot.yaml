id: buildbot
name: Buildbot
settings:
  base_url: {type: string, required: true}
  user: {type: string}
  password: {type: secret}
  token: {type: secret}
auth: {type: basic, username: "{settings.user}", password: "{settings.password}"}

tools:
  build:
    description: Wait for one build to end, and follow it if Buildbot runs it again. Success and warnings hold.
    parameters:
      builder: {required: true, description: The builder's name or number}
      number: {type: integer, required: true, description: "The build's number on that builder, not its buildid"}
    requests:
      - url: "{settings.base_url}/api/v2/builders/{args.builder}/builds/{args.number}"
        headers: &headers {Accept: application/json, Authorization: "Bearer {settings.token}"}
      # 5 is "retry": the worker was lost, and the same request gets a new build.
      - when: builds[0].results == 5 and has(builds[0].buildrequestid)
        url: "{settings.base_url}/api/v2/buildrequests/{poll.builds.0.buildrequestid}/builds"
        query: {order: -buildid, limit: 1}
        headers: *headers
    # That of the build that decided, which after a retry is not the one that was asked for.
    keep: [builds.0.number]
    links:
      - path: '/#/?builders/(?P<builder>[^/]+)/builds/(?P<number>[0-9]+)(?:/.*)?'
    watch:
      until: builds[0].complete and builds[0].results in [0, 1]
      fail_when: builds[0].complete and builds[0].results in [2, 3, 4, 6]
      every: 10s
      max_cycles: off
      progress:
        - {when: "builds[0].results == 5", text: waiting to be run again}
        - {when: "has(builds[0].state_string)", text: "{poll.builds.0.state_string}"}
      message:
        - {when: "builds[0].results == 1", text: "{label}: passed with warnings: {poll.builds.0.state_string}"}
