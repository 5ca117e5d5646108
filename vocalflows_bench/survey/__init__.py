"""The listening survey: a frozen study, the participants' way through it, and their answers."""

from vocalflows_bench.survey.answers import Reply
from vocalflows_bench.survey.freezing import Recording, freeze_study
from vocalflows_bench.survey.running import Position, Survey
from vocalflows_bench.survey.study import Study, open_study
from vocalflows_bench.survey.tickets import Ticket

__all__ = ["Position", "Recording", "Reply", "Study", "Survey", "Ticket", "freeze_study", "open_study"]
