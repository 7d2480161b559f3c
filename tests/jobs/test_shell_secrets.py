def test_a_secret_variable_that_a_job_names_is_masked_in_its_output(program):
    env = {"API_TOKEN": "supersecretvalue123", "RELEASE_NAME": "ordinary-value"}
    result = program.run("exec", "--wait", "--json", "echo $API_TOKEN $RELEASE_NAME", env=env)
    assert result.record["output"] == "*** ordinary-value"
    assert program.run("output", 1).out == "*** ordinary-value\n"
