-- What job_submit.lua finds in the table `slurm`.

local for_user, for_log = {}, {}

local function keep(lines)
  return function(format, ...) lines[#lines + 1] = string.format(format, ...) end
end

-- Slotline's log holds only failures.
local function drop() end

slurm = {
  log_user = keep(for_user), user_msg = keep(for_user), log_error = keep(for_log),
  log_info = drop, log_verbose = drop, log_debug = drop,
  log_debug2 = drop, log_debug3 = drop, log_debug4 = drop,

  NO_VAL8 = 0xfe, NO_VAL16 = 0xfffe, NO_VAL = 0xfffffffe, NO_VAL64 = 2 ^ 64,
  INFINITE16 = 0xffff, INFINITE = 0xffffffff, INFINITE64 = 2 ^ 64,
  FAILURE = -1,
}

local names = {
  [0] = "SUCCESS",
  [-1] = "ERROR",
  [2000] = "ESLURM_INVALID_PARTITION_NAME",
  [2002] = "ESLURM_ACCESS_DENIED",
  [2006] = "ESLURM_INVALID_NODE_COUNT",
  [2008] = "ESLURM_JOB_MISSING_SIZE_SPECIFICATION",
  [2029] = "ESLURM_INVALID_FEATURE",
  [2044] = "ESLURM_INVALID_TASK_MEMORY",
  [2045] = "ESLURM_INVALID_ACCOUNT",
  [2048] = "ESLURM_INVALID_LICENSES",
  [2050] = "ESLURM_ACCOUNTING_POLICY",
  [2051] = "ESLURM_INVALID_TIME_LIMIT",
  [2066] = "ESLURM_INVALID_QOS",
  [2072] = "ESLURM_INVALID_GRES",
  [8000] = "ESLURM_MISSING_TIME_LIMIT",
}
for number, name in pairs(names) do slurm[name] = number end

-- Only a number is an answer, so a misspelt constant lets no job through.
return function(code)
  if type(code) ~= "number" then error("it returned " .. tostring(code) .. ", and not a number", 0) end
  return names[code] or tostring(code), for_user, for_log
end
