# Random numbers that are the same in every awk, which rand()'s are not.

# A whole number from 0 to count - 1, by Park and Miller's generator. Its products stay below 2^53,
# so a double holds them exactly.
function random(count) {
  random_state = (random_state ? random_state : 20240229) * 48271 % 2147483647
  return int(random_state / 2147483647 * count)
}

# Both ends included.
function between(low, high) { return low + random(high - low + 1) }

# One of the space-separated choices.
function pick(choices,    list, count) {
  count = split(choices, list, " ")
  return list[between(1, count)]
}
