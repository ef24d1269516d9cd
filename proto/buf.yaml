version: v2
lint:
  use: [STANDARD]
  # Released calls share messages, and their names cannot change.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_REQUEST_STANDARD_NAME, RPC_RESPONSE_STANDARD_NAME]
breaking:
  use: [FILE]
