"""Step Functions: moto's, with the check of a definition. It asks only for JSON with a first state."""

import json

from sailplane.sandbox.call import Call, Fake, Json


class StepFunctions(Fake):
    def validate_state_machine_definition(self, call: Call) -> Json:
        try:
            definition = json.loads(call.params["definition"])
            definition["States"][definition["StartAt"]]
        except (ValueError, LookupError, TypeError):
            fault = {"severity": "ERROR", "code": "SCHEMA_VALIDATION_FAILED", "message": "It has no first state."}
            return {"result": "FAIL", "diagnostics": [fault]}
        return {"result": "OK", "diagnostics": []}
