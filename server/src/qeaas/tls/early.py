"""The one guard on data that a server sends before the client's Finished.

After a HelloRetryRequest OpenSSL takes such data without complaint, and writes it in plaintext.
So nothing that it writes is trusted: the record itself is examined, and dropped if in any doubt.
"""

from qeaas.tls import binding, records
from qeaas.tls.channel import Channel

_APPLICATION_EPOCH = 3  # RFC 9147 section 6.1
_EPOCH_BITS = 0x03


def seal(channel: Channel, flight: bytes, data: bytes) -> bytes:
    """Give `data` as one record under the application keys, or give nothing.

    `flight` is all that the channel has written so far.
    """
    if not records.ends_encrypted(flight) or not binding.write_early(channel.connection, data):
        channel.output()
        return b""
    record = channel.output()
    protected = (
        len(record) == len(data) + records.MAX_OVERHEAD
        and records.split(record) == [record]
        and records.is_encrypted(record)
        and record[0] & _EPOCH_BITS == _APPLICATION_EPOCH
        and data not in record
    )
    return record if protected else b""
