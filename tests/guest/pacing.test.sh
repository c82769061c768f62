# shellcheck shell=bash
# guest: init=plain memory=512
# More commands arrive than fit, with the default settings.

# Runs the words six times at once, each in a folder of its own, and sets `took` to the milliseconds.
six_times() {
  local folder pids=() began=${EPOCHREALTIME/./}
  for folder in 1 2 3 4 5 6; do
    mkdir -p "$folder"
    (cd "$folder" && exec "$@" >out 2>err) &
    pids+=($!)
  done
  for folder in 1 2 3 4 5 6; do
    wait "${pids[folder - 1]}" || fail "job $folder was lost: $(<"$folder/err")"
  done
  took=$(((${EPOCHREALTIME/./} - began) / 1000))
  expect_equal "$(oom_kills)" 0
}

how_many_were() {
  grep --files-with-matches "$1" ./*/err | wc -l
}

# Each takes five seconds and two fit, so the ideal is fifteen. The guest's clock counts instructions.
six_jobs_where_two_fit_all_finish_with_no_history_and_with_it() {
  ostler status
  six_times ostler exec -- hog 150 50 2
  note "with no history: $took ms"
  ((took <= 15000 * 125 / 100))
  expect_equal "$(how_many_were suspended)" 5

  six_times ostler exec -- hog 150 50 2
  note "with history: $took ms"
  ((took <= 15000 * 125 / 100))
  expect_equal "$(how_many_were queued)" 4
}
scenario user six_jobs_where_two_fit_all_finish_with_no_history_and_with_it

six_jobs_that_allocate_late_all_finish_where_three_fit() {
  ostler status
  six_times ostler exec -- bash -c 'sleep 1; exec hog 120 150 0'
}
scenario user six_jobs_that_allocate_late_all_finish_where_three_fit

an_agents_jobs_all_finish_under_its_cap() {
  # shellcheck disable=SC2016
  ostler run --memory 55% -- bash -c '
    for job in 1 2 3 4; do ostler exec -- hog 100 100 0 & pids+=($!); done
    for pid in "${pids[@]}"; do wait "$pid" || exit; done'
  expect_equal "$(oom_kills)" 0
}
scenario user an_agents_jobs_all_finish_under_its_cap
