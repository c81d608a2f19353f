// Checks indices in the kernel that uses them, which must be safe with bad ones.

// The position that an index names along an axis, or the axis's length if none.
DEVICE i64 position_of(i64 index, i64 length) {
  u64 position = (u64)index + (index < 0 ? length : 0);
  return position < (u64)length ? position : length;
}

#define VERDICT_PARAMETERS GLOBAL u64 *verdict, volatile GLOBAL u64 *mailbox

// Every work-item reports once, as soon as it has seen its indices. A bad one sets all bits
// of the verdict, if there is one. With POST that need not start at 0, and also goes to the host's mailbox.
DEVICE void report(bool bad, i64 tag, VERDICT_PARAMETERS) {
#if POST
  if (is_last_to_vote(&bad)) *verdict = -(u64)bad, post(mailbox, tag, -(u32)bad, -(u32)bad);
#else
  if (bad && verdict) *verdict = -1;
#endif
}
