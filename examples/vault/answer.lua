-- GET /N lists the commonest words in a made-up text of N words.

local syllables = { "ba", "ko", "mi", "su", "te", "ra", "lo", "ne" }

local function make_text(count)
  local words, state = {}, 1
  for n = 1, count do
    state = (state * 1103515245 + 12345) % 2147483648
    words[n] = syllables[(state >> 8) % 8 + 1] .. syllables[(state >> 16) % 8 + 1]
  end
  return table.concat(words, " ")
end

local function commonest(text)
  local counts, words = {}, {}
  for word in text:gmatch("%a+") do
    if not counts[word] then words[#words + 1] = word end
    counts[word] = (counts[word] or 0) + 1
  end
  table.sort(words, function(a, b)
    return counts[a] > counts[b] or counts[a] == counts[b] and a < b
  end)
  local lines = {}
  for n = 1, math.min(3, #words) do
    lines[n] = ("%s %d\n"):format(words[n], counts[words[n]])
  end
  return table.concat(lines)
end

function answer(request)
  local count = math.min(tonumber(request:match("^GET /(%d+)")) or 3500, 100000)
  local body = commonest(make_text(count))
  return ("HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s"):format(#body, body)
end
