import threading
from types import SimpleNamespace

from autograder.sandbox.channel import Channel
from autograder.sandbox.launch import Process
from autograder.sandbox.protocol import Start


def test_a_request_cannot_end_between_the_watchdogs_verdict_and_its_kill():
    """Ending a request takes the lock. If it were free, the next question would be killed."""
    channel = Channel(Process(0, None, None, None), Start("", {}, "", 1, 1, 1), confined=True)
    channel.watch = SimpleNamespace(check=lambda: "call")
    free = []

    def kill(cause):
        other = threading.Thread(target=lambda: free.append(channel.lock.acquire(blocking=False)))
        other.start()
        other.join()

    channel.kill = kill
    channel.check()
    assert free == [False]
