# scripts/tools.sh installs these packages outside the checkout. After editing package.json, run
# `pnpm install --lockfile-only` here to update the lock.

# Their install scripts only put the prebuilt program of this platform in place.
onlyBuiltDependencies:
  - "@anthropic-ai/claude-code"
  - "@opencode/cli"
  - opencode-ai
