-- A mixed workload for the Lua interpreter. Each part prints a checksum, and none depends on
-- the order of `pairs`, which changes with the address space layout.

local function generator(seed)
  return function(limit)
    seed = (seed * 1103515245 + 12345) & 0x7fffffff
    return (seed >> 8) % limit + 1
  end
end

local function mix(hash, value)
  return (hash * 31 + value) & 0xffffffff
end

local function recursion()
  local function fib(n)
    if n < 2 then return n end
    return fib(n - 1) + fib(n - 2)
  end
  return fib(28)
end

local function sieve()
  local composite, count, limit = {}, 0, 60000
  for _ = 1, 12 do
    for i = 1, limit do composite[i] = false end
    for i = 2, limit do
      if not composite[i] then
        count = count + 1
        for multiple = i * i, limit, i do composite[multiple] = true end
      end
    end
  end
  return count
end

local function mandelbrot()
  local total, size = 0, 140
  for row = 0, size - 1 do
    for column = 0, size - 1 do
      local cx, cy, x, y, steps = 2 * column / size - 1.5, 2 * row / size - 1, 0.0, 0.0, 0
      while steps < 80 and x * x + y * y <= 4 do
        x, y, steps = x * x - y * y + cx, 2 * x * y + cy, steps + 1
      end
      total = total + steps
    end
  end
  return total
end

local function trees()
  local function grow(depth)
    if depth == 0 then return {} end
    return { grow(depth - 1), grow(depth - 1) }
  end
  local function size(tree)
    return tree[1] and 1 + size(tree[1]) + size(tree[2]) or 1
  end
  local total = 0
  for _ = 1, 100 do total = total + size(grow(10)) end
  return total
end

local function sorting()
  local random, values, hash = generator(1), {}, 0
  for i = 1, 40000 do values[i] = random(1000000) end
  table.sort(values, function(a, b) return a > b end)
  for _, value in ipairs(values) do hash = mix(hash, value) end
  return hash
end

local function strings()
  local random, words, counts, hash = generator(2), {}, {}, 0
  for i = 1, 40000 do
    words[i] = string.format("%s%x", string.char(96 + random(26)):rep(random(4)), random(200))
  end
  local text = table.concat(words, " "):gsub("%d+", string.reverse):upper()
  for word in text:gmatch("%w+") do
    counts[word] = (counts[word] or 0) + 1
    hash = mix(hash, counts[word] + word:byte(-1))
  end
  for word, count in pairs(counts) do hash = hash + #word * count end
  return hash
end

local function objects()
  local Vector = {}
  Vector.__index = Vector
  function Vector.new(x, y) return setmetatable({ x = x, y = y }, Vector) end
  function Vector.__add(a, b) return Vector.new((a.x + b.y) % 1009, (a.y + b.x + 1) % 1013) end
  function Vector:dot(other) return self.x * other.x + self.y * other.y end
  local position, step, hash = Vector.new(1, 2), Vector.new(3, 5), 0
  for _ = 1, 130000 do
    position = position + step
    hash = mix(hash, position:dot(step))
  end
  return hash
end

-- Yields and errors leave the interpreter through longjmp.
local function control()
  local function checked(value)
    if value % 5 == 0 then error(value) end
    return value * 2
  end
  local hash = 0
  for value in coroutine.wrap(function() for i = 1, 150000 do coroutine.yield(i) end end) do
    hash = mix(hash, select(2, pcall(checked, value)))
  end
  return hash
end

local function compiler()
  local hash, template = 0, "local t = {%d, 'x'} for i = 1, 3 do t[1] = t[1] * i + %d end return t[1]"
  for i = 1, 6000 do hash = mix(hash, assert(load(template:format(i, i % 7)))()) end
  return hash
end

print("recursion", recursion())
print("sieve", sieve())
print("mandelbrot", mandelbrot())
print("trees", trees())
print("sorting", sorting())
print("strings", strings())
print("objects", objects())
print("control", control())
print("compiler", compiler())
