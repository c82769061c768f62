# scripts/tools.sh installs these packages outside the checkout. After editing package.json, run
# `pnpm install --lockfile-only` here to update the lock.

# Its install script only puts the prebuilt program of this platform in place.
onlyBuiltDependencies:
  - "@opencode/cli"
