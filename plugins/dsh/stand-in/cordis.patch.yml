- insert:
    - id: ostler-preset
      name: dsh-ostler-preset
