# shellcheck shell=bash
# guest: init=systemd memory=1536 host=dsh
# The real DSH under a systemd user manager, where it puts each command in a scope that it kills whole.

pins_outlive_a_stop_and_the_host() {
  local profile=.dsh/profiles/headless name
  # What `ostler setup dsh` does, without pnpm.
  mkdir -p "$profile/node_modules"
  cp -r /guest/plugins/dsh "$profile/node_modules/dsh-ostler"
  ostler bridge --definitions >"$profile/node_modules/dsh-ostler/definitions.js"
  jq --null-input '{dependencies: {"dsh-ostler": "*"},
    dsh: {profile: {bundles: ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless", "dsh-ostler"]}}}' >"$profile/package.json"
  echo '[{insert: [{id: model, name: "file:///guest/tests/guest/programs/dsh-model.mjs"}]}]' >"$profile/cordis.patch.yml"

  DSH_TELEMETRY_DISABLED=1 DSH_PERMISSION_MODE=danger-full-access DEEPSEEK_API_KEY=dummy \
    DEEPSEEK_BASE_URL=http://127.0.0.1:8000 dsh --profile headless 'Follow [script 0].'

  grep 'dsh.*\.scope$' unleased.cgroup || fail "this DSH uses no scope here: $(<unleased.cgroup)"
  eventually is_gone "$(<unpinned.pid)"
  for name in leftover stopped-job job; do
    is_alive "$(<$name.pid)" || fail "the pinned $name is gone"
  done
}
scenario user pins_outlive_a_stop_and_the_host 600
