- insert:
    - id: ostler
      name: dsh-ostler
