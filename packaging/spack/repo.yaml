repo:
  namespace: tutti
