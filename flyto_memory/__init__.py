"""Long-term memory for coding agents, kept as a folder of markdown files."""

# Names load on first use: a prompt hook must not pay for what it does not call.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from flyto_memory.agent.conversation import Conversation
    from flyto_memory.agent.provider import MemoryProvider
    from flyto_memory.agent.scrubber import StreamScrubber
    from flyto_memory.agent.tools import ToolResult, Tools
    from flyto_memory.agent.turns import TurnBuffer, TurnMemory
    from flyto_memory.core.changes import Add, Archive, Change, Delete, Receipt, Rename, Restore, Supersede, Update
    from flyto_memory.core.entry import Entry, Match
    from flyto_memory.core.errors import (
        AmbiguousName,
        ConfigError,
        FlytoMemoryError,
        GuardRejected,
        InvalidEntry,
        LockTimeout,
        NotFound,
        ReadOnly,
        RevisionConflict,
        SecretDetected,
        StorageError,
        SyncConflict,
        SyncError,
        UnsafePath,
    )
    from flyto_memory.core.events import Event, Observer
    from flyto_memory.core.guards import Guard
    from flyto_memory.core.model import Model
    from flyto_memory.core.store import Store
    from flyto_memory.core.turn import Turn
    from flyto_memory.core.types.registry import TypeInfo, TypeRegistry
    from flyto_memory.editor.capture.policies import CodingExtractor, MemoryExtractor
    from flyto_memory.editor.capture.prompt import CapturePrompt
    from flyto_memory.editor.capture.run import CaptureResult, capture
    from flyto_memory.editor.models.backends import AnthropicModel, CommandModel, OpenAIModel
    from flyto_memory.editor.tidy.plan import TidyPlan, is_due, tidy
    from flyto_memory.folder.history import Batch
    from flyto_memory.recall.plugins.ai_selector import AIMemorySelector
    from flyto_memory.recall.plugins.embedding_scorer import EmbeddingScorer
    from flyto_memory.recall.plugins.external_scorer import ExternalScorer
    from flyto_memory.recall.plugins.scorers import (
        BM25Scorer,
        CompositeScorer,
        FunctionScorer,
        RelevanceScorer,
        SubstringScorer,
        TextScorer,
    )
    from flyto_memory.recall.plugins.selectors import (
        MemorySelector,
        RecentSelector,
        RelevantSelector,
        SelectorChain,
        TagSelector,
    )
    from flyto_memory.runs.checkpoints import Checkpoint, CheckpointStore
    from flyto_memory.runs.event_log import EventLog
    from flyto_memory.stores.asynchronous import AsyncStore
    from flyto_memory.stores.file.store import FileStore
    from flyto_memory.stores.file.sync_driver import with_sync
    from flyto_memory.stores.in_memory import InMemoryStore
    from flyto_memory.stores.layers.store import LayeredStore
    from flyto_memory.stores.namespaces.pool import Namespaces
    from flyto_memory.stores.null import NullStore
    from flyto_memory.stores.options import (
        Backupper,
        Option,
        with_backups,
        with_clock,
        with_freshness,
        with_guard,
        with_observer,
        with_project,
        with_read_only,
        with_secret_guard,
        with_strict_symlinks,
        with_type_registry,
        with_watcher,
    )
    from flyto_memory.stores.recall_options import with_scorer, with_selector
    from flyto_memory.sync.adapter import NoopSyncAdapter, SyncAdapter, SyncFolder
    from flyto_memory.sync.git.adapter import GitSyncAdapter
    from flyto_memory.sync.policy import ConflictPolicy, PullPolicy, SyncConfig
    from flyto_memory.sync.result import SyncResult
    from flyto_memory.sync.s3.adapter import S3SyncAdapter

__version__ = "0.1.0"

_MODULES = {
    "agent.conversation": "Conversation",
    "agent.provider": "MemoryProvider",
    "agent.scrubber": "StreamScrubber",
    "agent.tools": "ToolResult Tools",
    "agent.turns": "TurnBuffer TurnMemory",
    "core.changes": "Add Archive Change Delete Receipt Rename Restore Supersede Update",
    "core.entry": "Entry Match",
    "core.errors": (
        "AmbiguousName ConfigError FlytoMemoryError GuardRejected InvalidEntry LockTimeout NotFound "
        "ReadOnly RevisionConflict SecretDetected StorageError SyncConflict SyncError UnsafePath"
    ),
    "core.events": "Event Observer",
    "core.guards": "Guard",
    "core.model": "Model",
    "core.store": "Store",
    "core.turn": "Turn",
    "core.types.registry": "TypeInfo TypeRegistry",
    "editor.capture.prompt": "CapturePrompt",
    "editor.capture.run": "CaptureResult capture",
    "editor.capture.policies": "CodingExtractor MemoryExtractor",
    "editor.models.backends": "AnthropicModel CommandModel OpenAIModel",
    "editor.tidy.plan": "TidyPlan is_due tidy",
    "folder.history": "Batch",
    "recall.plugins.ai_selector": "AIMemorySelector",
    "recall.plugins.embedding_scorer": "EmbeddingScorer",
    "recall.plugins.external_scorer": "ExternalScorer",
    "recall.plugins.scorers": "BM25Scorer CompositeScorer FunctionScorer RelevanceScorer SubstringScorer TextScorer",
    "recall.plugins.selectors": "MemorySelector RecentSelector RelevantSelector SelectorChain TagSelector",
    "runs.checkpoints": "Checkpoint CheckpointStore",
    "runs.event_log": "EventLog",
    "stores.asynchronous": "AsyncStore",
    "stores.file.store": "FileStore",
    "stores.in_memory": "InMemoryStore",
    "stores.layers.store": "LayeredStore",
    "stores.namespaces.pool": "Namespaces",
    "stores.null": "NullStore",
    "stores.options": (
        "Backupper Option with_backups with_clock with_freshness with_guard with_observer "
        "with_project with_read_only with_secret_guard with_strict_symlinks with_type_registry with_watcher"
    ),
    "stores.recall_options": "with_scorer with_selector",
    "stores.file.sync_driver": "with_sync",
    "sync.adapter": "NoopSyncAdapter SyncAdapter SyncFolder",
    "sync.git.adapter": "GitSyncAdapter",
    "sync.policy": "ConflictPolicy PullPolicy SyncConfig",
    "sync.result": "SyncResult",
    "sync.s3.adapter": "S3SyncAdapter",
}

__all__ = [
    "AIMemorySelector",
    "Add",
    "AmbiguousName",
    "AnthropicModel",
    "Archive",
    "AsyncStore",
    "BM25Scorer",
    "Backupper",
    "Batch",
    "CapturePrompt",
    "CaptureResult",
    "Change",
    "Checkpoint",
    "CheckpointStore",
    "CodingExtractor",
    "CommandModel",
    "CompositeScorer",
    "ConfigError",
    "ConflictPolicy",
    "Conversation",
    "Delete",
    "EmbeddingScorer",
    "Entry",
    "Event",
    "EventLog",
    "ExternalScorer",
    "FileStore",
    "FlytoMemoryError",
    "FunctionScorer",
    "GitSyncAdapter",
    "Guard",
    "GuardRejected",
    "InMemoryStore",
    "InvalidEntry",
    "LayeredStore",
    "LockTimeout",
    "Match",
    "MemoryExtractor",
    "MemoryProvider",
    "MemorySelector",
    "Model",
    "Namespaces",
    "NoopSyncAdapter",
    "NotFound",
    "NullStore",
    "Observer",
    "OpenAIModel",
    "Option",
    "PullPolicy",
    "ReadOnly",
    "Receipt",
    "RecentSelector",
    "RelevanceScorer",
    "RelevantSelector",
    "Rename",
    "Restore",
    "RevisionConflict",
    "S3SyncAdapter",
    "SecretDetected",
    "SelectorChain",
    "StorageError",
    "Store",
    "StreamScrubber",
    "SubstringScorer",
    "Supersede",
    "SyncAdapter",
    "SyncConfig",
    "SyncConflict",
    "SyncError",
    "SyncFolder",
    "SyncResult",
    "TagSelector",
    "TextScorer",
    "TidyPlan",
    "ToolResult",
    "Tools",
    "Turn",
    "TurnBuffer",
    "TurnMemory",
    "TypeInfo",
    "TypeRegistry",
    "UnsafePath",
    "Update",
    "capture",
    "is_due",
    "tidy",
    "with_backups",
    "with_clock",
    "with_freshness",
    "with_guard",
    "with_observer",
    "with_project",
    "with_read_only",
    "with_scorer",
    "with_secret_guard",
    "with_selector",
    "with_strict_symlinks",
    "with_sync",
    "with_type_registry",
    "with_watcher",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                value = globals()[name] = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
