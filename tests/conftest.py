import os

import pytest

# No test may reach a real cloud, a real CI job or anyone's telemetry.
for name in [name for name in os.environ if name.startswith(("AWS_", "GITHUB_"))]:
    del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("QUALITY_GATE_TEST_EVERYTHING"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
