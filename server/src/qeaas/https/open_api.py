"""The QRNG Open API."""

import base64
import json
from datetime import UTC, datetime

from qeaas.credentials import PATHS
from qeaas.entropy import MAX_DIRECT, Health, SourceHealth
from qeaas.service.callers import Caller
from qeaas.service.routes import MAX_BYTES, ErrorReply, Reply, Routes, json_reply

MAX_BLOCKS = MAX_DIRECT // MAX_BYTES


def capabilities(health: Health) -> Reply:
    return json_reply(
        {
            "entropy": {
                "min_block_size": 1,
                "max_block_size": MAX_BYTES,
                "min_block_count": 1,
                "max_block_count": MAX_BLOCKS,
                "entropy_types": _entropy_types(health),
            },
            "healthtest": {"test_threshold": [_test(source) for source in health.sources]},
            "source_count": len(health.sources),
        }
    )


def healthtest(health: Health) -> Reply:
    results = [{**_test(source), "test_result": float(source.in_use)} for source in health.sources]
    return json_reply({"test_result": results})


async def entropy(routes: Routes, caller: Caller, body: bytes) -> Reply:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise ErrorReply(422, 'the body must be a JSON object, such as {"block_size": 32}')
    size = _count(request.get("block_size"), "block_size", MAX_BYTES)
    count = _count(request.get("block_count", 1), "block_count", MAX_BLOCKS)
    origin = request.get("entropy_type", _entropy_types(routes.supply.health())[0])
    if origin not in PATHS:
        raise ErrorReply(422, "entropy_type must be direct or mixed")
    data = await routes.draw(caller, origin, size * count)
    blocks = [base64.b64encode(data[at : at + size]).decode() for at in range(0, len(data), size)]
    return json_reply({"entropy": blocks})


def _test(source: SourceHealth) -> dict[str, str]:
    time_stamp = datetime.fromtimestamp(source.checked_at, UTC).isoformat("T", "seconds")
    return {"test_type": "nist_90b", "time_stamp": time_stamp, "source": source.name}


def _entropy_types(health: Health) -> list[str]:
    """The first is the default, so a failed source gives 503 and never mixed bytes unasked."""
    return ["direct", "mixed"] if health.has_hardware else ["mixed"]


def _count(value: object, name: str, most: int) -> int:
    if type(value) is not int or not 1 <= value <= most:
        raise ErrorReply(422, f"{name} must be a whole number from 1 to {most}")
    return value
