--- The role of this process. The entry point sets it before any user code runs.
return {
  --- True in a worker, where all user code runs in a task.
  is_worker = false,
}
