- id: subprocess
  disabled: true

# The provider has a row of its own, because reloading it kills the host's processes.
- insert:
    - id: ostler-subprocess
      name: dsh-ostler/subprocess
    - id: ostler
      name: dsh-ostler
