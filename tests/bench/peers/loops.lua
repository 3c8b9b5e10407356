-- The loop workloads that need no arrays of floats, in LuaJIT. Usage: luajit loops.lua WORKLOAD
local workloads = {}

local function pull(p, q)
  local dx, dy = q.x - p.x, q.y - p.y
  local d2 = dx * dx + dy * dy + 1
  local force = 0.0001 / (d2 * math.sqrt(d2))
  p.vx, p.vy = p.vx + dx * force, p.vy + dy * force
end

function workloads.particles()
  local all, check = {}, 0
  for i = 0, 63 do all[i + 1] = { x = i % 8, y = math.floor(i / 8), vx = 0, vy = 0 } end
  for _ = 1, 10000 do
    for i = 1, #all do
      for j = 1, #all do pull(all[i], all[j]) end
    end
    for _, p in ipairs(all) do p.x, p.y = p.x + 0.001 * p.vx, p.y + 0.001 * p.vy end
  end
  for _, p in ipairs(all) do check = check + p.x * p.x + p.y end
  return check
end

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

function workloads.fib() return fibonacci(38) end

local start = os.clock()
local check = workloads[arg[1]]()
print(os.clock() - start, check)
