"""CloudWatch: moto's, with the present age of a queue's oldest message."""

import time
from datetime import UTC, datetime

from sailplane.sandbox.aws.sqs import find_queue
from sailplane.sandbox.call import Call, Fake, Json


class CloudWatch(Fake):
    def is_mine(self, call: Call) -> bool:
        return (call.params["Namespace"], call.params["MetricName"]) == ("AWS/SQS", "ApproximateAgeOfOldestMessage")

    def get_metric_statistics(self, call: Call) -> Json:
        params = call.params
        name = next(dimension["Value"] for dimension in params["Dimensions"] if dimension["Name"] == "QueueName")
        _, queue = find_queue(f"arn:aws:sqs:{call.region}:{call.caller.account}:{name}")
        age = float(int(time.time() - (queue.oldest_sent_at or time.time())))
        point = {"Timestamp": datetime.now(UTC), "Unit": "Seconds"} | dict.fromkeys(params["Statistics"], age)
        return {"Label": params["MetricName"], "Datapoints": [point]}
