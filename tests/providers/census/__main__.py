"""The census: runs the examples of a checkout of provider-upjet-aws against the sandbox, and stores the results."""

import argparse
import json
import os
import queue
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from sailplane.sandbox.identity import isolated


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.providers.census", description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the paths under examples/")
    parser.add_argument("--again", choices=["all", "failed", "sailplane"], help="also run these, though cached")
    parser.add_argument("--jobs", type=int, default=50, help="examples at a time; each takes 200 MiB")
    parser.add_argument("--seconds", type=int, default=240, help="the time for one stage of one example")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/sailplane/census.jsonl")
    options = parser.parse_args()
    # Importing moto reads the AWS settings.
    environment = isolated(os.environ) | {"AWS_ACCESS_KEY_ID": "census", "AWS_SECRET_ACCESS_KEY": "census"}
    os.environ.clear()
    os.environ.update(environment)
    from tests.providers.census import own, results
    from tests.providers.census.examples import Checkout

    checkout, outcomes = Checkout(options.checkout), results.cached(options.cache)
    options.cache.parent.mkdir(parents=True, exist_ok=True)
    wanted, done = re.compile(options.filter), set()

    def examples():
        rejected = {name for name, outcome in outcomes.items() if results.is_rejected(outcome)}
        return [*checkout.examples(rejected), *own.EXAMPLES.values()]

    def is_due(name):
        if name not in outcomes or options.again == "all":
            return name not in done
        blamed = results.blamed(outcomes[name])
        return name not in done and bool(blamed) and options.again in ("failed", *blamed)

    # A second round has the other forms of the examples that were rejected.
    while due := [checkout.completed(each) for each in examples() if wanted.search(each.name) and is_due(each.name)]:
        due.sort(key=lambda example: -outcomes.get(example.name, {}).get("seconds", 0))
        with options.cache.open("a", buffering=1) as cache:
            for outcome in _outcomes(due, options.jobs, options.seconds):
                outcomes[outcome["example"]] = outcome
                done.add(outcome["example"])
                cache.write(json.dumps(outcome, default=str) + "\n")
                print(outcome["example"], *results.explained(outcome), sep="\n    ", flush=True)
    if all(example.name in outcomes for example in examples()):
        print(results.store([outcomes[example.name] for example in examples()]))


def _outcomes(examples, jobs, seconds):
    import boto3

    from tests.providers.census.accounts import Account
    from tests.providers.census.trial import Trial
    from tests.providers.rig import live_cloud

    def run(example):
        with ExitStack() as held:
            for name in sorted(_buckets(example)):
                held.enter_context(bucket_locks[name])
            account, start = idle.get(), time.monotonic()
            held.callback(idle.put, account)
            held.callback(account.empty)
            trial = Trial(account, example, seconds).run()
            facts = {name: getattr(trial, name) for name in ("failures", "passed", "found", "adopted", "held")}
            about = {"example": example.name, "subject": example.subject, "seconds": round(time.monotonic() - start)}
            finished.put(about | facts | {"gaps": account.gaps})

    # Buckets' names are shared between accounts.
    bucket_locks = {name: threading.Lock() for example in examples for name in _buckets(example)}
    idle, finished = queue.LifoQueue(), queue.Queue()
    with live_cloud() as cloud, ThreadPoolExecutor(jobs) as pool:
        os.environ.update(cloud.environment)
        session = boto3.Session()
        for number in range(jobs):
            idle.put(Account(cloud.application, session, str(100_000_000_000 + number)))
        for example in examples:
            pool.submit(run, example).add_done_callback(lambda job: job.exception() and finished.put(job.exception()))
        for _ in examples:
            if isinstance(outcome := finished.get(), BaseException):
                pool.shutdown(cancel_futures=True)
                raise outcome
            yield outcome


def _buckets(example):
    metadata = (each["metadata"] for each in example.documents if each["kind"] == "Bucket")
    return {(each.get("annotations") or {}).get("crossplane.io/external-name", each["name"]) for each in metadata}


if __name__ == "__main__":
    main()
