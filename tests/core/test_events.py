import logging

import pytest
import structlog
from structlog.testing import capture_logs

from flyto_memory.core.events import Reporter


@pytest.fixture(autouse=True)
def unconfigured():
    yield
    structlog.reset_defaults()


def test_capture_logs_sees_an_event_with_its_fields():
    with capture_logs() as logs:
        Reporter()("file.skipped", "warning", path="a.md")
    assert logs == [{"event": "file.skipped", "log_level": "warning", "path": "a.md"}]


def test_the_program_s_processors_and_level_apply_and_an_event_is_logged_once(caplog):
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, lambda logger, level, fields: f"acme {fields['event']}"],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    with caplog.at_level(logging.INFO):
        Reporter()("quiet", "debug")
        Reporter()("saved")
    assert caplog.record_tuples == [("flyto_memory", logging.INFO, "acme saved")]


def test_a_failing_processor_does_not_reach_the_caller():
    structlog.configure(processors=[lambda logger, level, fields: fields["tenant"]])
    seen = []
    Reporter([seen.append])("saved")
    assert [event.name for event in seen] == ["saved"]


def test_unconfigured_structlog_prints_nothing_and_the_standard_logger_gets_the_event(caplog, capsys):
    with caplog.at_level(logging.INFO):
        Reporter()("saved", files=2)
    assert caplog.record_tuples == [("flyto_memory", logging.INFO, "event='saved' files=2")]
    assert capsys.readouterr().out == ""
