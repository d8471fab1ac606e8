"""Python calls, jobs and metrics on a Vagus cluster, or on this machine's cores."""
from vagus._library import Error
from vagus.cluster import Cluster, History, Job
from vagus.executor import Executor
from vagus._pool import RemoteTraceback, WorkerError

__all__ = ["Cluster", "Error", "Executor", "History", "Job", "RemoteTraceback", "WorkerError"]
