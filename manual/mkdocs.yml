# `make docs` builds this. The navigation comes from docs/README.md, by site_hooks.py.
site_name: Heptad
docs_dir: ../docs
strict: true
use_directory_urls: false
hooks: [site_hooks.py]

theme:
  name: material
  # The site loads nothing from outside.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
extra: { generator: false }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives, so that a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
