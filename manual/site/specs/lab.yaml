standard: true
