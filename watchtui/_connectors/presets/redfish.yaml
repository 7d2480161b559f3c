id: redfish
name: Redfish
settings:
  base_url: {type: string, required: true}
  user: {type: string}
  password: {type: secret}
  token: {type: secret, description: A session's X-Auth-Token}
auth: {type: basic, username: "{settings.user}", password: "{settings.password}"}

tools:
  task:
    description: Wait for a task to end. Only Completed with no sign of trouble holds.
    parameters:
      id:
        required: true
        description: The task's Id, its @odata.id or its URL
        rewrite:
          - &server {match: '(?i)^\s*(https?://[^/]+(?=/))?|/?\s*$'}
          - {match: '^/?redfish/v1/TaskService/Tasks/'}
          - {match: '(?<=^[^/]+)/Monitor$'}
          # Dell gives a job, its task and its monitor the same id.
          - {match: '^/?redfish/v1/.*/(?=[JR]ID_[^/]+$)'}
    adapter: redfish-task
    # The task, not its monitor: a monitor may answer 204 for a task that was cancelled.
    requests:
      - url: "{settings.base_url}/redfish/v1/TaskService/Tasks/{args.id}"
        headers: &headers {Accept: application/json, X-Auth-Token: "{settings.token}"}
      # Dell deletes a task soon after its end, and keeps its job. Elsewhere, job 1 need not be task 1.
      - when: http.status in [404, 410] and matches(args.id, "^[JR]ID_")
        url: "{settings.base_url}/redfish/v1/JobService/Jobs/{args.id}"
        headers: *headers
    watch:
      until: TaskState == "Completed" and default(TaskStatus, "OK") == "OK" and not has(TaskError)
      fail_when: >-
        TaskState in ["Exception", "Killed", "Cancelled", "Failed", "CompletedWithErrors", "RebootFailed"]
        or (TaskState == "Completed" and (TaskStatus in ["Warning", "Critical"] or has(TaskError)))
      every: 10s
      max_cycles: off
      progress:
        - when: any(matches(m.Message, "(?i)\bscheduled\b") for m in Messages) and TaskState != "Running"
          text: "scheduled: waiting for a person to reboot the machine"
        - {when: has(PercentComplete), text: "{poll.TaskState}, {poll.PercentComplete}%"}
        - {when: has(TaskState), text: "{poll.TaskState}"}
      fail_message:
        - {when: has(TaskError) and has(TaskState), text: "{label}: {reason}; the task is {poll.TaskState}: {poll.TaskError}"}
        - when: TaskState == "Completed" and TaskStatus == "Warning"
          text: "{label}: completed, but with a warning; read the task's Messages"

  firmware:
    description: Wait until a firmware's version is exactly the given text.
    parameters:
      id:
        required: true
        description: The Id in the firmware inventory, its @odata.id or its URL
        rewrite: [*server, {match: '^/?redfish/v1/UpdateService/FirmwareInventory/'}]
      version: {required: true, description: The version as the inventory spells it}
    adapter: redfish-resource
    request:
      url: "{settings.base_url}/redfish/v1/UpdateService/FirmwareInventory/{args.id}"
      headers: *headers
    watch:
      until: Version == args.version
      every: 15s
      # The controller reboots to run its new firmware, which can take longer than the usual tolerance.
      max_errors: off
      progress:
        - {when: has(Version), text: "on {poll.Version}; a new version shows only after a reset"}
