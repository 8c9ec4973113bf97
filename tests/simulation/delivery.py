"""Queues and stream readers, which invoke the handlers as Lambda does. The numbers are those of `template.yaml`."""

from dataclasses import dataclass

_VISIBILITY_SECONDS = 720
_MAX_RECEIVES = 8
_QUEUE_BATCH = 10


@dataclass(eq=False)
class _Message:
    id: str
    body: str
    sent_at: float
    receives: int = 0
    hidden_until: float = 0


class Queue:
    def __init__(self, world, function):
        self._world, self._function = world, function
        self._visible, self._in_flight = [], {}
        self.dead_letters = []

    def send(self, body, delay=0, *, loss=None):
        """`loss` is the fault that drops it. Only a hint has one, as nothing could bring back a manifest."""
        world, weather = self._world, self._world.weather
        message_id = f"m{next(world.ids)}"
        if weather.strikes(loss):
            world.note(f"! dropped {body}")
            return message_id
        for _ in range(1 + weather.strikes("message duplicated")):
            late = (
                world.random.choice((1, 30, 400)) * world.random.random() if weather.strikes("message delayed") else 0
            )
            self._show(_Message(message_id, body, world.clock.now), delay + late)
        return message_id

    def redrive(self):
        while self.dead_letters:
            dead = self.dead_letters.pop()
            self._show(_Message(dead.id, dead.body, self._world.clock.now), 0)

    def hide(self, receipt, seconds):
        self._in_flight[receipt].hidden_until = self._world.clock.now + seconds

    def _show(self, message, delay):
        def arrive():
            if message.receives >= _MAX_RECEIVES:
                self._world.weather.injected["dead letter"] += 1
                self.dead_letters.append(message)
            else:
                self._visible.append(message)
                self._world.clock.after(0.1 * self._world.random.random(), self._poll)

        self._world.clock.after(delay, arrive)

    def _poll(self):
        world, batch = self._world, {}
        size = world.random.choice((1, _QUEUE_BATCH))
        for message in list(self._visible):
            if len(batch) < size and message.id not in batch:
                self._visible.remove(message)
                batch[message.id] = message
        if not batch:
            return
        records = [self._received(message) for message in batch.values()]

        def settle(reply):
            failed = batch if reply is None else [failure["itemIdentifier"] for failure in reply["batchItemFailures"]]
            for message in map(batch.get, failed):
                self._show(message, max(message.hidden_until - world.clock.now, 0))

        world.invoke(self._function, {"Records": records}, settle)

    def _received(self, message):
        receipt = f"r{next(self._world.ids)}"
        self._in_flight[receipt] = message
        message.receives += 1
        self.hide(receipt, _VISIBILITY_SECONDS)
        attributes = {"SentTimestamp": int(message.sent_at * 1000), "ApproximateReceiveCount": message.receives}
        return {"messageId": message.id, "receiptHandle": receipt, "body": message.body, "attributes": attributes}


class Messaging:
    """The API of SQS and SNS."""

    def __init__(self, queues):
        self._queues = queues
        self.published = set()

    def send_message_batch(self, **request):
        for entry in request["Entries"]:
            self._queues[request["QueueUrl"]].send(entry["MessageBody"], entry["DelaySeconds"], loss="message dropped")
        return {}

    def change_message_visibility(self, **request):
        self._queues[request["QueueUrl"]].hide(request["ReceiptHandle"], request["VisibilityTimeout"])
        return {}

    def change_message_visibility_batch(self, **request):
        for entry in request["Entries"]:
            self.change_message_visibility(QueueUrl=request["QueueUrl"], **entry)
        return {}

    def publish_batch(self, **request):
        self.published.update(entry["Message"] for entry in request["PublishBatchRequestEntries"])
        return {}


class StreamReader:
    """Hands a function one batch at a time, and starts again from the first record that failed."""

    def __init__(self, world, function, *, interval, lossy):
        self._world, self._function, self._interval, self._lossy = world, function, interval, lossy
        self._records, self._busy = [], False

    def add(self, old, new):
        world = self._world
        if self._lossy and world.weather.strikes("record dropped"):
            world.note(f"! dropped the stream's record of {new['sk']['S']}")
            return
        change = {"SequenceNumber": str(next(world.ids)), "NewImage": new} | ({"OldImage": old} if old else {})
        self._records.append({"dynamodb": change})
        self._read_soon()

    def _read_soon(self, delay=0):
        world = self._world
        if self._records and not self._busy:
            self._busy = True
            longest = world.random.choice((2, 20, 200)) if world.weather.strikes("records delayed") else self._interval
            world.clock.after(delay + longest * world.random.random(), self._read)

    def _read(self):
        world, batch, self._records = self._world, self._records[:100], self._records[100:]
        if world.weather.strikes("records reordered"):
            world.random.shuffle(batch)

        def settle(reply):
            again = batch
            if reply is not None and not world.weather.strikes("records repeated"):
                failed = {failure["itemIdentifier"] for failure in reply["batchItemFailures"]}
                positions = [at for at, record in enumerate(batch) if record["dynamodb"]["SequenceNumber"] in failed]
                again = batch[positions[0] :] if positions else []
            self._records, self._busy = again + self._records, False
            self._read_soon(5 if again else 0)

        world.invoke(self._function, {"Records": batch}, settle)
