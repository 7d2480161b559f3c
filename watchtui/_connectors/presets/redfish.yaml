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
    description: Wait for a task to end. Only Completed with the status OK holds.
    parameters:
      id:
        required: true
        description: The task's Id, or its @odata.id
        rewrite: {match: '^/redfish/v1/TaskService/Tasks/|/$'}
    # The task, not its monitor: a monitor may answer 204 for a task that was cancelled.
    request:
      url: "{settings.base_url}/redfish/v1/TaskService/Tasks/{args.id}"
      headers: &headers {Accept: application/json, X-Auth-Token: "{settings.token}"}
    watch:
      until: TaskState == "Completed" and TaskStatus == "OK"
      fail_when: >-
        TaskState in ["Exception", "Killed", "Cancelled", "Failed"]
        or (TaskState == "Completed" and TaskStatus in ["Warning", "Critical"])
      every: 10s
      max_cycles: off
      progress:
        - when: any(matches(m.Message, "(?i)\bscheduled\b") for m in Messages) and TaskState != "Running"
          text: "scheduled: waiting for a person to reboot the machine"
        - {when: has(PercentComplete), text: "{poll.TaskState}, {poll.PercentComplete}%"}
        - {when: has(TaskState), text: "{poll.TaskState}"}
      fail_message:
        - when: TaskState == "Completed" and TaskStatus == "Warning"
          text: "{label}: completed, but with a warning; read the task's Messages"

  firmware:
    description: Wait until a firmware's version is exactly the given text.
    parameters:
      id:
        required: true
        description: The Id in the firmware inventory, or its @odata.id
        rewrite: {match: '^/redfish/v1/UpdateService/FirmwareInventory/|/$'}
      version: {required: true, description: The version as the inventory spells it}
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
