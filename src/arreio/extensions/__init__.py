"""Every extension, in the order in which they are asked. To add one, write its file and name it here."""

from arreio.agent.background import BackgroundSubagents
from arreio.extensions.deletion_check import DeletionCheck
from arreio.extensions.diagnostics import Diagnostics
from arreio.extensions.effects import Effects
from arreio.extensions.environment import Environment
from arreio.extensions.error_hints import MissedTargetHints, MissingThingHints
from arreio.extensions.failed_step import FailedStep
from arreio.extensions.job_news import JobNews
from arreio.extensions.keep_parsing import KeepParsing
from arreio.extensions.listing import FileListing
from arreio.extensions.name_check import NameCheck
from arreio.extensions.step_hooks import StepHooks
from arreio.extensions.stop_hooks import StopHooks
from arreio.extensions.survey import Survey
from arreio.extensions.syntax_check import SyntaxCheck
from arreio.extensions.typed_result import TypedResult
from arreio.extensions.until import GoalHold
from arreio.extensions.untold_result import UntoldResult
from arreio.extensions.verdict_hold import VerdictHold

EXTENSIONS = (
    Environment,
    FileListing,
    Survey,
    Effects,
    MissedTargetHints,
    SyntaxCheck,
    MissingThingHints,
    NameCheck,
    DeletionCheck,
    BackgroundSubagents,
    JobNews,
    KeepParsing,
    Diagnostics,
    FailedStep,
    StepHooks,
    StopHooks,
    UntoldResult,
    VerdictHold,
    GoalHold,
    TypedResult,
)
