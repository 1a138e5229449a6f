/* fenceline-cc has clang read this file when it runs under ccache, which sees
   neither FENCELINE nor the contents of the plugin and the ignore lists.

   The mention of __TIME__ makes ccache run the preprocessor each time, and the
   line below puts a digest of those three into the output that it hashes. */
#line 1 __FENCELINE_STAMP__
