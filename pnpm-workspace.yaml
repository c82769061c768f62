# scripts/tools.sh installs these packages outside the checkout. After editing package.json, run
# `pnpm install --lockfile-only` to update the lock.

# DSH 0.1.0-rc.8 crashes at boot with the newer Cordis releases that its ranges allow.
overrides:
  "@deepseek-ai/cordis": 4.0.1
  "@deepseek-ai/cordis-plugin-group": 1.0.1
  "@deepseek-ai/cordis-plugin-hmr": 1.0.16
  "@deepseek-ai/cordis-plugin-include": 1.0.6
  "@deepseek-ai/cordis-plugin-loader": 1.0.2
  "@deepseek-ai/cordis-plugin-timer": 1.1.3

# Plugins import these as peers, so tsc and test plugins must find the host's own copies.
publicHoistPattern:
  - "@deepseek-ai/*"

# Every native part that the tests use comes prebuilt.
ignoreScripts: true
